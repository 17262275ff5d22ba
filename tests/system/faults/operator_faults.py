"""People's mistakes, and the commands that take them back while traffic goes on."""

import json
import time

from system.faults.deployment import BURST
from tagloop.ledger import list_sites


def _backed_up_site(cluster):
    site = cluster.traffic.choose_site()
    cluster.send(cluster.traffic.take(BURST, site))
    cluster.drain()
    return site, cluster.back_up(site)


def a_site_is_deleted_and_restored(cluster):
    """The first attempt to restore it is killed at some moment."""
    site, backup = _backed_up_site(cluster)
    cluster.send(cluster.traffic.take(BURST, site))
    cluster.run("sites", "delete", site, "--yes")
    restore = ("restore", backup, "--site", site, "--yes")
    attempt = cluster.tagloop.start(*restore, settings=cluster.settings)
    cluster.send(cluster.traffic.take(BURST, site))
    time.sleep(cluster.random.random())
    attempt.kill()
    cluster.run(*restore)


def a_spree_of_bad_retags_is_taken_back(cluster):
    """The oracle never hears of the spree."""
    site, backup = _backed_up_site(cluster)
    cluster.send(cluster.traffic.take(BURST, site))
    until = time.time()
    time.sleep(0.002)  # a record's timestamp counts milliseconds
    spree = [
        {"site": site, "id": id, "tags": ["spam"], "at": cluster.traffic.now()}
        for id in list(cluster.oracle.ledger(site))[-30:]
    ]
    cluster.bus.publish(
        {cluster.topics.confirmations: [(None, json.dumps(e).encode()) for e in spree]}
    )
    cluster.drain()
    cluster.run("restore", backup, "--site", site, "--until", until, "--yes")
    cluster.expire_input()  # or the restore of a later fault could read the spree again


def another_sites_file_is_imported_and_undone(cluster):
    site, file = cluster.traffic.choose_site(), cluster.folder / "foreign.jsonl"
    rows = [
        question | {"id": f"foreign-{number}"}
        for number, (_, question) in enumerate(
            cluster.random.sample(cluster.traffic.questions, 100)
        )
    ]
    file.write_text("\n".join(map(json.dumps, rows)))
    assert "100 new" in cluster.run("import", file, "--site", site)
    cluster.send(cluster.traffic.take(BURST, site))
    cluster.run("import", "--undo", "--site", site, "--yes")


def a_backup_is_cut_short(cluster):
    site, backup = _backed_up_site(cluster)
    whole = backup.read_bytes()
    backup.write_bytes(whole[: cluster.random.randrange(len(whole) // 2, len(whole) - 2)])
    command = cluster.random.choice([("import",), ("restore", "--yes")])
    cluster.run(*command, backup, "--site", site, status=1)


def a_question_is_forgotten(cluster):
    site = cluster.traffic.choose_site()
    event = {"site": site, "id": f"private-{cluster.traffic.now()}", "at": cluster.traffic.now()}
    cluster.send([("confirmations", event | {"title": "My home address", "tags": ["private"]})])
    cluster.drain()
    cluster.run("forget", event["id"], "--site", site)
    cluster.note([("confirmations", event | {"deleted": True})])


def a_site_name_is_misspelt(cluster):
    """The deletion must neither make a site nor touch the real one."""
    site = cluster.traffic.choose_site()
    id = cluster.random.choice(list(cluster.oracle.ledger(site)))
    event = {"site": f"{site}-typo", "id": id, "deleted": True, "at": cluster.traffic.now()}
    cluster.send([("confirmations", event)])
    cluster.drain()
    assert event["site"] not in list_sites(cluster.store)


FAULTS = {
    a_site_is_deleted_and_restored: 2,
    a_spree_of_bad_retags_is_taken_back: 2,
    another_sites_file_is_imported_and_undone: 2,
    a_backup_is_cut_short: 4,
    a_question_is_forgotten: 2,
    a_site_name_is_misspelt: 8,
}
