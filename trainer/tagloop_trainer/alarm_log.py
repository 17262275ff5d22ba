"""Writing a site's alarms to the log as they begin and end."""

import logging

from tagloop.alarms import find_alarms
from tagloop.ledger import Ledger
from tagloop.ledger.quality import Scoreboard
from tagloop.registry.manifest import Manifest
from tagloop.rules import Rules

log = logging.getLogger(__name__)

UPDATES_BETWEEN_LOOKS = 50  # A look rescores a thousand predictions.


class AlarmLog:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._looked_at: object = None
        self._raised: set[str] = set()

    def update(self, manifest: Manifest, rules: Rules) -> None:
        state = manifest.position.updates // UPDATES_BETWEEN_LOOKS, manifest.fit_history, rules
        if state == self._looked_at:
            return
        site = self._ledger.site
        quality = Scoreboard(self._ledger.store, site).read(rules=rules)
        alarms = list(find_alarms(site, manifest, quality))
        for kind, message in alarms:
            if kind not in self._raised:
                log.warning("site %r: ALARM (%s): %s", site, kind, message)
        raised = {alarm.kind for alarm in alarms}
        for kind in self._raised - raised:
            log.info("site %r: the %s alarm has ended", site, kind)
        self._looked_at, self._raised = state, raised
