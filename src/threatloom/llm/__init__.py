"""The one client for language models, at any OpenAI-compatible endpoint. Nothing uses it unless asked to."""

from threatloom.llm.client import Client, connect
from threatloom.llm.settings import Settings
from threatloom.llm.usage import Usage

__all__ = ["Client", "Settings", "Usage", "connect"]
