"""Kernel regression on the texture features of Saxena, Chung and Ng (2005)."""
