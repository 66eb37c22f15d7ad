"""Which flaws enable which."""

from threatloom.api.base import Base


class Chaining(Base):
    pass
