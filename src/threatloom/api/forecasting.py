"""Which flaws will be exploited."""

from threatloom.api.base import Base


class Forecasting(Base):
    pass
