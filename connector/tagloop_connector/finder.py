"""Finding the questions that are new, changed or gone, from a service's listings.

A poll lists what the service says has changed. A sweep goes through the whole listing, a few
pages at a time, and finds what no poll shows: deletions above all.
"""

import time

from tagloop_connector.client import ServiceError
from tagloop_connector.observer import Observer
from tagloop_connector.port import Listing, Service
from tagloop_connector.state import ConnectorState
from tagloop_connector.tracking import Tracked

OVERLAP_SECONDS = 5.0
# Where a listing has no bodies, each question is read again once in this many sweeps.
SWEEPS_PER_REREAD = 30


class Finder:
    def __init__(self, service: Service, state: ConnectorState, observer: Observer) -> None:
        self._service = service
        self._state = state
        self._observer = observer

    def poll(self) -> None:
        bookmark, started = self._state.bookmark, time.monotonic()
        newest, page = 0.0, ""
        while True:
            listing = self._service.listing(page, bookmark.since)
            self._compare(listing)
            newest = max([newest, *(post.updated for post in listing.posts)])
            if listing.next_page is None:
                break
            page = listing.next_page
            self._state.commit()
        # A question on an earlier page may have changed while the later ones were read.
        overlap = time.monotonic() - started + OVERLAP_SECONDS
        bookmark.since = max(bookmark.since, min(newest, time.time()) - overlap)
        self._state.commit()

    def sweep(self, pages: int) -> None:
        """Go on for some pages, or until a whole sweep has been made."""
        bookmark = self._state.bookmark
        last = bookmark.sweep + bool(bookmark.sweep_page)
        for _ in range(pages):
            if bookmark.sweep <= last:
                self.sweep_one_page()

    def sweep_one_page(self) -> int:
        """Return how many questions the page had."""
        state, bookmark = self._state, self._state.bookmark
        try:
            listing = self._service.listing(bookmark.sweep_page)
        except ServiceError as error:
            if not (bookmark.sweep_page and error.status in (400, 422)):
                raise
            bookmark.sweep_page = ""  # The service no longer takes a page that was stored.
            state.commit()
            raise
        if bookmark.sweep == 0 and listing.posts:
            bookmark.history_end = max(bookmark.history_end, *(int(p.id) for p in listing.posts))
            newest = min(max(post.updated for post in listing.posts), time.time())
            bookmark.since = bookmark.since or newest - OVERLAP_SECONDS
        self._compare(listing)
        state.mark_swept((post.id for post in listing.posts), bookmark.sweep)
        for post in listing.posts:
            if post.body is None and (int(post.id) + bookmark.sweep) % SWEEPS_PER_REREAD == 0:
                state.plan_visit(post.id)
        if listing.next_page is None:
            state.commit()
            # Pages shift while they are read, so only a visit can tell that these are gone.
            for id in state.missed_by_sweep():
                state.plan_visit(id)
            bookmark.sweep += 1
        bookmark.sweep_page = listing.next_page or ""
        state.commit()
        return len(listing.posts)

    def _compare(self, listing: Listing) -> None:
        """Plan a visit to each question that differs. A listing may lag, so it decides nothing."""
        state = self._state
        ids = [*(post.id for post in listing.posts), *listing.left_out]
        known = state.get(ids)
        unread = [id for id in ids if id not in known or known[id].tags is None]
        entries = dict(zip(unread, state.ledger.get(unread), strict=True))
        for post in listing.posts:
            tracked = known.get(post.id) or Tracked()
            if post.body is None:
                if tracked.listed != post.updated:
                    tracked.listed = post.updated
                    state.put(post.id, tracked)
                    state.plan_visit(post.id)
            elif post.id in entries and self._observer.is_history(post, tracked, entries[post.id]):
                self._observer.adopt(post, tracked)
                state.mark_swept([post.id], state.bookmark.sweep - 1)
            if not tracked.matches(post):
                state.plan_visit(post.id)
        for id in listing.left_out:
            if id not in entries or entries[id].text:
                state.plan_visit(id)
