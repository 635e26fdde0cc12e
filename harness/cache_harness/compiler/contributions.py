"""What goes into a prompt, and how long the provider may keep it."""

from dataclasses import KW_ONLY, dataclass
from enum import IntEnum, StrEnum


class CacheTtl(StrEnum):
    FIVE_MINUTES = "5m"
    ONE_HOUR = "1h"


@dataclass(frozen=True)
class CacheDirective:
    """A contributor says whether its text may be cached. The compiler places the breakpoints."""

    cacheable: bool = False
    ttl: CacheTtl | None = None

    def __post_init__(self) -> None:
        if self.ttl is not None:
            object.__setattr__(self, "ttl", CacheTtl(self.ttl))

    @property
    def rank(self) -> int:
        """Orders the lifetimes. No TTL is the same as five minutes."""
        return int(self.ttl is CacheTtl.ONE_HOUR)

    def marker(self) -> dict[str, str] | None:
        if not self.cacheable:
            return None
        return {"type": "ephemeral", "ttl": "1h"} if self.rank else {"type": "ephemeral"}


class Layer(IntEnum):
    """From the text that changes least to the text that changes most."""

    SYSTEM = 0
    INDEX = 1
    CONVERSATION = 2
    TURN = 3

    @property
    def volatile(self) -> bool:
        return self is Layer.TURN


class Kind(StrEnum):
    """Only context is ever compiled. The others exist so that a pipeline which mixes them is refused."""

    CONTEXT = "context"
    SPONSORED = "sponsored"
    TELEMETRY = "telemetry"


@dataclass(frozen=True)
class Contribution:
    id: str
    layer: Layer
    text: str
    directive: CacheDirective = CacheDirective()
    _: KW_ONLY
    kind: Kind = Kind.CONTEXT
    section: str = "system"  # whose budget it counts against
    priority: int = 0  # the lowest goes first when room runs out
    required: bool = False  # never dropped: too little room is an error
