"""Which question a record of any of tagloop's topics is about, even if it is no valid event."""

from contextlib import suppress

from tagloop.events.change_capture import plain_event
from tagloop.events.decoding import parse_json
from tagloop.events.fields import EventError, check_id, check_site


def subjects(key: bytes | None, value: bytes | None) -> set[tuple[str, str]]:
    """Return the (site, id) that the record names, or that the record in a rejection names.

    If the value does not say, the key is asked. Both a site and an id may hold a colon, so a key
    can have several readings.
    """
    with suppress(EventError):
        event = plain_event(parse_json(value or b""))
        if "id" not in event and "reason" in event and isinstance(event.get("value"), str):
            return subjects(str(event.get("key") or "").encode(), event["value"].encode())
        return {(check_site(event.get("site")), check_id(event.get("id")))}
    text = (key or b"")[:1000].decode(errors="replace")
    return {(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == ":"}
