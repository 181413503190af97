"""The base of every typed config section."""

import msgspec


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Fields hold the defaults. Constrain values with `Annotated[..., msgspec.Meta(...)]`."""
