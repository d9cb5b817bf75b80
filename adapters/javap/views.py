from __future__ import annotations

from oracle.adapters.javap.listing import Listing


def members(listing: Listing) -> set[tuple[str, str, int]]:
    return {member[:3] for member in listing.members}


VIEWS = {"members": members}
NEED_NO_ATTRIBUTES = {"members"}
