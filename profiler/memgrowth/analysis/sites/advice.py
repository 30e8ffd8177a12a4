"""Once the line is known, a leak's next action can name it."""

from dataclasses import replace
from pathlib import PurePath

from memgrowth.analysis.findings import Finding
from memgrowth.analysis.growth.wording import MAY_BE_A_CACHE
from memgrowth.analysis.sites.suspects import Suspect
from memgrowth.analysis.verdicts import Verdict
from memgrowth.units import format_size

KEYED_TYPES = ("dict", "defaultdict", "OrderedDict", "set", "lru_cache")


def advised(finding: Finding, suspects: list[Suspect]) -> Finding:
    """A leak with the advice for its largest site. No line explains another process's, or files."""
    own = [each for each in suspects if finding.scope.pid in (None, each.window.pid)]
    if finding.verdict is not Verdict.LEAK or finding.scope.kind == "tmpfs" or not own:
        return finding
    suspect = own[0]
    holder, caveats = suspect.holder, finding.caveats
    if (holder or suspect.is_native or suspect.is_garbage) and MAY_BE_A_CACHE in caveats:
        caveats = tuple(each for each in caveats if each != MAY_BE_A_CACHE)
        if holder.get("type") in KEYED_TYPES and holder["bound"] is None:
            caveats += (f"{holder['path']} has no bound: it stops only if its keys run out.",)
    action = finding.action if finding.plateau_bytes else _action(suspect)
    return replace(finding, action=action, caveats=caveats)


def as_leak(finding: Finding, suspect: Suspect) -> Finding:
    evidence = (
        f"The peak rises, and so does what is held between steps: {suspect.holder['path']} keeps "
        f"{format_size(suspect.bytes_per_step)} more a step."
    )
    return replace(finding, verdict=Verdict.LEAK, evidence=evidence, caveats=())


def _action(suspect: Suspect) -> str:
    file, line = suspect.line
    place, holder = f"{PurePath(file).name}:{line}", suspect.holder
    if holder.get("keeps_graph"):
        return f"Give {holder['path']} the .item() or .detach() of the tensor from {place}."
    if holder:
        return f"Stop keeping what {place} makes in {holder['path']}, or clear or bound it."
    if suspect.is_native:
        return f"Free or close what the call at {place} allocates."
    if suspect.facts.get("cycle"):
        return f"Break the cycle around what {place} makes, or call gc.collect() now and then."
    return f"Find what keeps the objects that {place} makes."
