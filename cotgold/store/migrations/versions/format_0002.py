"""The audit's tasks and annotations gain optional fields, which 0.1.0 cannot read."""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Older records are read as they are. The new number makes an older cotgold refuse the workspace."""
