"""Continuous SQL: answers that are kept up to date as rows come and go. After Squall (Vitorovic, 2016)."""
