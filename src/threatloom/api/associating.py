"""How flaws relate, in kind and in time."""

from threatloom.api.base import Base


class Associating(Base):
    pass
