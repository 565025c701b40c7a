"""Which tables and families a run checks."""

import logging

from platform_assets.core import limits
from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import listed
from platform_assets.migration.config.families import FAMILIES
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.connectors.metadata import closest
from platform_assets.migration.llm.questions import Adviser
from platform_assets.migration.run.record import Plan, Request

log = logging.getLogger(__name__)


def plan(config: Config, request: Request, adviser: Adviser) -> Plan:
    known = config.by_label

    def table(name: str) -> str:
        by_source = {each.source_table: label for label, each in known.items() if each.source_table}
        found = closest(name, list(known)) or by_source.get(closest(name, list(by_source)) or "")
        if found:
            return found
        raise ConfigError(f"The config has no table {name}. It has {listed(list(known), 30)}.")

    def family(name: str) -> str:
        full_name = "semantic_validation" if name == "semantic" else name.replace("-", "_")
        found = closest(full_name, list(FAMILIES))
        if found:
            return found
        raise ConfigError(f"There is no agent {name}. Use any of {', '.join(FAMILIES)}.")

    chosen = (set(map(table, request.tables)) or set(known)) - set(map(table, request.exclude))
    families = set(map(family, request.agents)) or set(config.families)
    if len(request.instruction) > limits.INSTRUCTION_LENGTH:
        raise ConfigError(f"An instruction may have {limits.INSTRUCTION_LENGTH:,} characters. Shorten it.")
    if request.instruction:  # It can narrow what the flags and the config allow, and never widen it.
        intent = adviser.intent(request.instruction, list(known))
        if len(chosen) > 1 and chosen <= set(intent.tables or known):
            names = listed([name for name in known if name in chosen])
            log.warning("The instruction singles out no table, so all of these are checked: %s.", names)
        chosen, families = chosen & set(intent.tables or known), families & set(intent.agents or FAMILIES)
    if not chosen or not families:
        raise ConfigError(f"That leaves no {'agent' if chosen else 'table'} to run. Keep at least one.")
    return Plan(
        tables=[name for name in known if name in chosen],
        families=[name for name in FAMILIES if name in families],
        left_out=request.not_discovered
        + [name for name in known if name not in chosen]
        + [name for name in config.families if name not in families],
        whole_database=chosen == set(known) and not request.not_discovered,
        filters={name: where for name in known if name in chosen and (where := known[name].where)},
        switched_off=[name for name in FAMILIES if name not in families and name not in config.families],
    )
