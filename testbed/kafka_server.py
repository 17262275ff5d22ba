"""Real Apache Kafka, from its Maven jars: KRaft nodes on free loopback ports."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from testbed.ports import free_port, is_listening
from testbed.processes import Process
from testbed.waiting import wait_for

POM = Path(__file__).with_name("kafka-pom.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tagloop"
JARS = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
QUICK_START = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
JAVA = ("java", "-Xmx768m", "-Xmn128m", *QUICK_START, "-cp", f"{JARS}/*")
QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"

PROPERTIES = """
process.roles={roles}
node.id={node}
controller.quorum.voters=1@127.0.0.1:{controller_port}
controller.listener.names=CONTROLLER
listeners={listeners}
advertised.listeners={advertised}
inter.broker.listener.name=PLAINTEXT
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,PROXIED:PLAINTEXT,SASL_SSL:SASL_SSL
log.dirs={folder}/logs
auto.create.topics.enable=false
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=500
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
log.index.size.max.bytes=65536
log.cleaner.dedupe.buffer.size=2000000
"""


def why_unavailable():
    """The program that is missing, if any."""
    needed = ["java"] if JARS.exists() else ["java", "mvn"]
    return next((f"Kafka needs {name}" for name in needed if not shutil.which(name)), None)


def fetch_jars():
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "kafka.lock"):
        if not JARS.exists():
            partial = JARS.with_suffix(".partial")
            goal = ("dependency:copy-dependencies", f"-DoutputDirectory={partial}")
            subprocess.run(["mvn", "-B", "-q", "-f", POM, *goal], check=True)
            partial.rename(JARS)


class KafkaServer:
    """One broker, which is also its cluster's controller unless it `joins` another's cluster.

    `listeners` maps further listeners' names to their own and their advertised port.
    """

    def __init__(self, folder, listeners=None, properties="", joins=None, node=1):
        self.node = node
        self.controller_port = joins.controller_port if joins else free_port()
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        ports = {"PLAINTEXT": (self.port, self.port), **(listeners or {})}
        own, advertised = (
            ",".join(f"{name}://127.0.0.1:{pair[side]}" for name, pair in ports.items())
            for side in (0, 1)
        )
        self.config = self.folder / "server.properties"
        self.config.write_text(
            PROPERTIES.format(
                roles="broker" if joins else "broker,controller",
                node=node,
                controller_port=self.controller_port,
                listeners=own if joins else f"CONTROLLER://127.0.0.1:{self.controller_port},{own}",
                advertised=advertised,
                folder=folder,
            )
            + properties
        )

    def start(self, wait=True):
        fetch_jars()
        if not (self.folder / "logs").exists():
            self._format()
        self.process = Process([*JAVA, QUIET, "kafka.Kafka", self.config], self.folder / "log")
        return self.wait() if wait else self

    def wait(self):
        wait_for(self._answers, "Kafka to start")
        return self

    def kill(self):
        self.process.kill()

    def _format(self):
        storage = ("format", "-t", "dGFnbG9vcC10ZXN0cy0wMQ", "-c", self.config)
        command = [*JAVA, QUIET, "kafka.tools.StorageTool", *storage]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def _answers(self):
        assert self.process.is_running(), self.process.log()
        return is_listening(self.port)
