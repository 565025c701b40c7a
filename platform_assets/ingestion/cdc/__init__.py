"""What is particular to the files of change data capture tools: Debezium's envelopes, and each tool's delete marker."""
