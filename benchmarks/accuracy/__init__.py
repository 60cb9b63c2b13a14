"""How well the methods find photos. The tuning scripts see Corel-5k's even-numbered themes only."""
