"""Policies: an assembly, its actions and its features, behind one compiled round loop."""
