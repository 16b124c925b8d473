"""The images of artifacts: those that a page shows beside a diff, and the route that sends one."""

from typing import TypedDict

from pdx.domain.errors import NotFound
from pdx.store.graph import artifacts, pieces
from pdx.store.transaction import Tx
from pdx.views import shapes

_MOST = 30
# In place of the pages' policy: even opened by itself, it has no origin and can do nothing.
HEADERS = {
    # The style is the browser's own, which centres the image.
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
    ),
    # With any other, a browser refuses to open a sandboxed document.
    "Cross-Origin-Opener-Policy": "unsafe-none",
}


class Gallery(TypedDict):
    # Newest first.
    images: list[shapes.ArtifactShape]
    images_omitted: int


def gallery(tx: Tx, task_id: str, until: str | None = None) -> Gallery:
    """Of the task's whole piece of work, as far as it had been attached by `until`."""
    found = artifacts.with_images(tx, pieces.of(tx, task_id).ids) if artifacts.any_image(tx) else []
    shown = [shapes.artifact(*each) for each in found if not until or each[0].created_at <= until]
    return {"images": shown[:_MOST], "images_omitted": len(shown[_MOST:])}


def read(tx: Tx, artifact_id: str) -> tuple[str, bytes]:
    """Its type, as that was checked when it was attached, and its content."""
    if artifacts.get(tx, artifact_id).status == "rejected":
        raise NotFound(f"{artifact_id} was rejected. See why with: pdx show {artifact_id}")
    image, content = artifacts.image_content(tx, artifact_id)
    return image.media_type, content
