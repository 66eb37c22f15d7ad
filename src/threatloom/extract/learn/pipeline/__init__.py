"""The `pipeline` method: a BiLSTM-CRF with a dictionary finds entities, and an attention CNN relates them."""
