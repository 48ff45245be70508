"""Vertex AI, over REST: importing Google's SDK takes seven seconds."""
