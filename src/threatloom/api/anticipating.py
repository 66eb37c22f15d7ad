"""The attacker's next step."""

from threatloom.api.base import Base


class Anticipating(Base):
    pass
