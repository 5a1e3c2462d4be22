"""The exports of particular programs."""
