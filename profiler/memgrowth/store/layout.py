"""Where each part of a run lives inside its directory."""

MANIFEST = "run.json"
JOURNALS = "journals"  # while the run is live
TABLES = "tables"  # once it is sealed
EVENTS = "events.jsonl"
COMPRESSED_EVENTS = "events.jsonl.gz"
PARQUET, PACKED = ".parquet", ".packed.gz"  # after a sealed table's name
NODES = "nodes"  # one nested run directory for each further recorder that joined
