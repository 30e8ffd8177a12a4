"""Where each part of a run lives inside its directory."""

MANIFEST = "run.json"
JOURNALS = "journals"  # while the run is live
TABLES = "tables"  # once it is sealed
EVENTS = "events.jsonl"
NODES = "nodes"  # one nested run directory for each further recorder that joined
