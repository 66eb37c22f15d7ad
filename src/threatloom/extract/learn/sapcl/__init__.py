"""SAPCL: syntax-aware graph attention, prototype contrastive learning and a set decoder. Without the first two, SPN."""
