"""`tagloop export`, and `restore` after a tenth of the site was retagged, beside `import`."""

from collections.abc import Iterator

from benchmarks.speed.backlog import publish
from benchmarks.speed.features.site import Site, Timing, clocked
from benchmarks.speed.inputs import as_confirmation
from benchmarks.speed.measures import timed


def measure(site: Site) -> Iterator[Timing]:
    backup, settings = site.folder / "backup.jsonl", site.deployment.settings
    exported, seconds = clocked(
        lambda: site.rig.tagloop.run("export", settings=settings, input=b"")
    )
    backup.write_bytes(exported.stdout)
    yield Timing("`tagloop export`", seconds, is_whole=True)
    fresh = site.rig.deployment(embedded=True)
    retagged = (as_confirmation(each) | {"tags": site.tags[:2]} for each in site.history[::10])
    publish(fresh, fresh.settings.topics.confirmations, retagged)
    seconds = timed(fresh.command, "restore", backup, "--yes")
    yield Timing("`tagloop restore`", seconds, "`import`", site.imported.seconds, True)
