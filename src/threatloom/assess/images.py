"""Container images' names, which tools spell in several ways."""

import re
from typing import NamedTuple

_DOCKER_HUB = re.compile(r"^(?:(?:index\.|registry-1\.)?docker\.io/)?(?:library/)?")


class Image(NamedTuple):
    repository: str
    tag: str
    digest: str

    @property
    def reference(self) -> str:
        return f"{self.repository}:{self.tag or self.digest or 'latest'}"


def parse_image(text: str) -> Image:
    name, _, digest = _DOCKER_HUB.sub("", text.casefold()).partition("@")
    repository, colon, tag = name.rpartition(":")
    # A colon before the last slash belongs to a registry's port.
    return Image(repository, tag, digest) if colon and "/" not in tag else Image(name, "", digest)
