"""The store on Redis: a hash for each table, a sorted set for each index."""

import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any
from urllib.parse import quote

import msgspec

from tagloop.errors import RefusedError, UnavailableError
from tagloop.store.port import LAST, Table, Transaction
from tagloop.store.redis_connection import RedisConnection

# KEYS[1] is the receipt. Each further key has a step in ARGV: a verb, a JSON list of keys, one of
# their values' lengths, and those values in a row. An argument for each would cost far more.
# Redis checks its memory limit at a script's first write only, so a commit is refused whole
# when that write is the receipt, and let through whole when it is a removal.
# A command that the user may not run would end the script halfway, so Redis 7 is asked first.
_COMMIT = f"""
for verb in string.gmatch('SET HSET HDEL HINCRBY SADD ZADD ZREM UNLINK', '%u+') do
  if redis.acl_check_cmd and not redis.acl_check_cmd(verb, KEYS[1], KEYS[1], KEYS[1]) then
    return redis.error_reply('NOPERM this user may not run ' .. verb)
  end
end
if redis.call('EXISTS', KEYS[1]) == 1 then return 1 end
local receipt_written = false
local function write_receipt()
  if not receipt_written then redis.call('SET', KEYS[1], 1, 'EX', 120) end
  receipt_written = true
end
local grows = ARGV[1] == '1'
for step = 2, #KEYS do
  local key, verb, row = KEYS[step], ARGV[4 * step - 6], ARGV[4 * step - 3]
  local keys, lengths = cjson.decode(ARGV[4 * step - 5]), cjson.decode(ARGV[4 * step - 4])
  local operands, at = keys, 0
  if #lengths > 0 then
    local swap = verb == 'ZADD' and 1 or 0
    operands = {{}}
    for i, length in ipairs(lengths) do
      operands[2 * i - 1 + swap], operands[2 * i - swap] = keys[i], row:sub(at + 1, at + length)
      at = at + length
    end
  end
  if verb == 'expect' then
    for i = 1, #keys, 4000 do
      local found = redis.call('HMGET', key, unpack(keys, i, math.min(i + 3999, #keys)))
      for j = 1, #found do
        if (found[j] or '') ~= operands[2 * (i + j - 1)] then return 0 end
      end
    end
  else
    if grows then write_receipt() end
    if verb == 'append' then
      redis.call('HSET', key, redis.call('HINCRBY', key, '{LAST}', 1), row)
    elseif verb == 'drop' then
      for _, name in ipairs(redis.call('SMEMBERS', key)) do redis.call('UNLINK', key .. name) end
      redis.call('UNLINK', key)
    else
      for i = 1, #operands, 4000 do
        redis.call(verb, key, unpack(operands, i, math.min(i + 3999, #operands)))
      end
    end
  end
end
redis.pcall('SET', KEYS[1], 1, 'EX', 120)
return 1
"""

_SIZES = """
local sizes = {}
for i, key in ipairs(cjson.decode(ARGV[1])) do sizes[i] = redis.call('HSTRLEN', KEYS[1], key) end
return sizes
"""

_json = msgspec.json.Encoder().encode


class RedisStore:
    def __init__(self, url: str, prefix: str = "tagloop") -> None:
        self._connection = RedisConnection(url)
        self._serving = self._connection.serving
        self._prefix = prefix
        self._commit = self._connection.client.register_script(_COMMIT)
        self._sizes = self._connection.client.register_script(_SIZES)
        self._has_checked = False
        with self._serving() as client:
            client.exists(f"{prefix}:a", f"{prefix}:b")  # a cluster refuses keys of two slots
        if problem := self._connection.eviction_problem():
            raise RefusedError(problem)

    def get(self, table: Table, keys: Sequence[str]) -> list[bytes | None]:
        with self._serving() as client:
            return client.execute_command("HMGET", self._key(table), *keys) if keys else []

    def get_many(self, keys: Mapping[Table, Sequence[str]]) -> dict[Table, list[bytes | None]]:
        if len(keys) == 1:
            return {table: self.get(table, wanted) for table, wanted in keys.items()}
        with self._serving() as client:
            pipeline = client.pipeline(transaction=False)
            for table, wanted in keys.items():
                if wanted:
                    pipeline.execute_command("HMGET", self._key(table), *wanted)
            replies = iter(pipeline.execute())
        return {table: next(replies) if wanted else [] for table, wanted in keys.items()}

    def sizes(self, keys: Mapping[Table, Sequence[str]]) -> dict[Table, list[int]]:
        with self._serving():
            return {
                table: self._sizes([self._key(table)], [_json(list(each))])
                for table, each in keys.items()
            }

    def keys(self, table: Table) -> list[str]:
        with self._serving() as client:
            return [key.decode() for key in client.hkeys(self._key(table))]

    def scan(self, table: Table) -> Iterator[dict[str, bytes]]:
        cursor = None
        while cursor != 0:
            with self._serving() as client:
                cursor, page = client.hscan(self._key(table), cursor or 0, count=2000)
            yield {key.decode(): value for key, value in page.items()}

    def lowest(
        self,
        index: Table,
        limit: int,
        *,
        skip: int = 0,
        at_least: float = float("-inf"),
        at_most: float = float("inf"),
    ) -> list[tuple[str, float]]:
        with self._serving() as client:
            found = client.zrangebyscore(
                self._key(index), at_least, at_most, start=skip, num=limit, withscores=True
            )
        return [(key.decode(), score) for key, score in found]

    def count(self, index: Table) -> int:
        with self._serving() as client:
            return int(client.zcard(self._key(index)))

    def commit(self, transaction: Transaction) -> bool:
        grown: dict[str, set[str]] = {}
        for table in chain(
            transaction.written,
            transaction.ranked,
            (step[0] for step in transaction.added),
            (step[0] for step in transaction.appended),
        ):
            grown.setdefault(table.site, set()).add(table.name)
        keys = [f"{self._prefix}:receipt/{secrets.token_hex(12)}"]
        arguments: list[Any] = [int(bool(grown))]
        for table, verb, names, values in _steps(transaction, grown):
            keys.append(self._key(table))
            arguments += verb, _json(list(names)), _json(list(map(len, values))), b"".join(values)
        with self._serving():
            return bool(self._commit(keys, arguments))

    def now(self) -> float:
        with self._serving() as client:
            seconds, microseconds = client.time()
        return float(seconds + microseconds / 1e6)

    def check(self) -> None:
        if problem := self._connection.eviction_problem():
            raise UnavailableError(problem)  # our own writes would set off the eviction
        with self._serving() as client:
            client.set(f"{self._prefix}:receipt/probe", 1, ex=120)
        if not self._has_checked:
            self._connection.warn_unless_persistent()
            self._has_checked = True

    def scrub(self) -> bool:
        """The server rewrites its own files."""
        return True

    def close(self) -> None:
        self._connection.client.close()

    def _key(self, table: Table) -> str:
        return f"{self._prefix}:{quote(table.site, safe='')}:{table.name}"


def _steps(
    transaction: Transaction, grown: Mapping[str, set[str]]
) -> Iterator[tuple[Table, str, Iterable[str], Collection[bytes]]]:
    """The script's steps. A site's table with the empty name is the set of its tables' names."""
    for table, expected in transaction.expected.items():
        yield table, "expect", expected, [value or b"" for value in expected.values()]
    for site in transaction.dropped:
        yield Table(site, ""), "drop", (), ()
    for table, keys in transaction.removed.items():
        yield table, "HDEL", keys, ()
    for index, keys in transaction.unranked.items():
        yield index, "ZREM", keys, ()
    for site, names in grown.items():
        yield Table(site, ""), "SADD", names, ()
    for table, values in transaction.written.items():
        yield table, "HSET", values, values.values()
    for index, scores in transaction.ranked.items():
        yield index, "ZADD", scores, _json(list(scores.values()))[1:-1].split(b",")
    for table, key, amount in transaction.added:
        yield table, "HINCRBY", [key], [b"%d" % amount]
    for table, value in transaction.appended:
        yield table, "append", [LAST], [value]
