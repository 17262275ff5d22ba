"""Faults of workers, trainers and model versions. Each waits for proof that it struck."""

import signal
import time

from system.faults.deployment import BURST
from system.faults.tripwire import STEPS
from tagloop.ledger import list_sites
from tagloop.registry.manifest import read_manifest
from tagloop_trainer.lease import has_trainer


def trip(deployment, step, signal_number):
    """The process that reached the step, once it has."""
    armed = deployment.folder / "armed"
    armed.write_text(str(int(signal_number)))
    armed.rename(deployment.folder / step)

    path = deployment.send_until(lambda: next(deployment.folder.glob("tripped-*"), None), step)
    (process,) = [each for each in deployment.roles if path.name == f"tripped-{each.pid}"]
    path.unlink()
    return process


def killed_at(step):
    def fault(deployment):
        process = trip(deployment, step, signal.SIGKILL)
        assert process.popen.wait() == -signal.SIGKILL
        deployment.replace(process)

    fault.__name__ = f"kill_{step.replace('-', '_')}"
    return fault


def kill_any_role_at_any_moment(deployment):
    deployment.send()
    time.sleep(deployment.random.random() * 0.3)
    deployment.replace(deployment.random.choice(list(deployment.roles)))


def freeze_worker_past_its_group_timeout(cluster):
    """It wakes with a batch in hand that the other worker has since committed."""
    frozen = trip(cluster, "worker-before-committing", signal.SIGSTOP)
    cluster.send()
    cluster.drain()
    _thaw_until_refused(cluster, frozen, "offsets have moved")


def freeze_trainer_past_its_lease(cluster):
    """It wakes about to publish a version that the other trainer has since overtaken."""
    frozen = trip(cluster, "trainer-before-the-head", signal.SIGSTOP)
    cluster.send()
    cluster.settle()
    # It may have frozen on a quiet site, and then settling has not outlasted its lease.
    time.sleep(cluster.role_settings.lease)
    sites = list_sites(cluster.store)
    cluster.until(lambda: all(has_trainer(cluster.store, site) for site in sites), "a takeover")
    _thaw_until_refused(cluster, frozen, "cannot be built on")


def workers_join_and_leave(cluster):
    leaving = cluster.random.choice(cluster.running("worker"))
    cluster.start("worker")
    cluster.wait_until_ready()
    cluster.send_until(cluster.has_stable_group, "the join")
    cluster.send()
    del cluster.roles[leaving]
    assert leaving.stop() == 0


def damage_the_served_model(cluster):
    """With no trainer, new workers fall back to the version before; then a trainer mends it."""
    site = cluster.traffic.choose_site()
    manifest = _quiet_head(cluster, site)
    _flip_a_bit(cluster, f"tagloop:{site}:model-parts", f"{manifest.chain.snapshot}/served/0")
    for worker in cluster.running("worker"):
        cluster.restart(worker)
    cluster.wait_until_ready()
    (model,) = cluster.models_in_use(site)
    assert model and model.startswith(manifest.fallback.tip)
    for trainer in cluster.running("trainer"):
        trainer.thaw()
    cluster.until(lambda: _has_new_base(cluster, site, manifest), "a new base")


def damage_the_counts(cluster):
    site = cluster.traffic.choose_site()
    manifest = _quiet_head(cluster, site)
    _flip_a_bit(cluster, f"tagloop:{site}:model-parts", f"{manifest.chain.snapshot}/counts/0")
    for trainer in cluster.running("trainer"):
        cluster.replace(trainer)
    cluster.send(cluster.traffic.take(BURST, site))
    cluster.until(lambda: _has_new_base(cluster, site, manifest), "a rebuild")


def rebuild_from_the_ledger_alone(cluster):
    site = cluster.traffic.choose_site()
    manifest = _quiet_head(cluster, site)
    for trainer in cluster.running("trainer"):
        del cluster.roles[trainer]
        trainer.kill()
    cluster.redis.client.delete(f"tagloop:{site}:model", f"tagloop:{site}:model-parts")
    rebuild = cluster.tagloop.start("rebuild", "--site", site, settings=cluster.settings)
    cluster.send()
    assert rebuild.popen.wait() == 0, rebuild.log()
    assert _has_new_base(cluster, site, manifest)
    cluster.start("trainer")
    cluster.start("trainer")


def _thaw_until_refused(cluster, frozen, message):
    refusals = frozen.log().count(message)
    frozen.thaw()
    cluster.until(lambda: frozen.log().count(message) > refusals, "its refusal")


def _quiet_head(cluster, site):
    """A head that has a fallback, with the trainers frozen so that it stays."""

    def has_fallback():
        cluster.send(cluster.traffic.take(5 * BURST, site))
        cluster.settle()
        return (manifest := read_manifest(cluster.store, site)) and manifest.fallback

    cluster.until(has_fallback, "a second base")
    for trainer in cluster.running("trainer"):
        trainer.freeze()
    time.sleep(0.2)  # for a commit that is on its way
    return read_manifest(cluster.store, site)


def _has_new_base(cluster, site, old):
    return (
        manifest := read_manifest(cluster.store, site)
    ) and manifest.chain.snapshot != old.chain.snapshot


def _flip_a_bit(cluster, table, key):
    value = bytearray(cluster.redis.client.hget(table, key))
    value[cluster.random.randrange(len(value))] ^= 1
    cluster.redis.client.hset(table, key, bytes(value))


KILLS = [*map(killed_at, STEPS), kill_any_role_at_any_moment]
FAULTS = {
    **dict.fromkeys(KILLS, 3),
    freeze_worker_past_its_group_timeout: 2,
    freeze_trainer_past_its_lease: 1,
    workers_join_and_leave: 3,
    damage_the_served_model: 1,
    damage_the_counts: 1,
    rebuild_from_the_ledger_alone: 1,
}
