"""The twenty heroes, in arrays by id less one: their numbers, and the synergies and counters planted among them."""

import numpy as np

from kingmaker.arena.world import BLAST, BOLT, STRIKE
from kingmaker.pipelines.games.arena import GAME, ROLES

COUNT = len(GAME.heroes)
PER_ROLE = COUNT // len(ROLES)
ROLE, _VARIANT = np.divmod(np.arange(COUNT), PER_ROLE)
WARRIOR, ASSASSIN, MAGE, MARKSMAN, TANK = range(len(ROLES))

# By role, at level 1. Attack is damage a second; power multiplies it for skills.
HP = np.array([4200.0, 3600, 3300, 3300, 4900])[ROLE]
ATTACK = np.array([190.0, 215, 130, 205, 135])[ROLE]
DEFENCE = np.array([150.0, 100, 70, 70, 220])[ROLE]
RANGE = np.array([3500.0, 3500, 6500, 7000, 3500])[ROLE]
SPEED = np.array([3900.0, 4200, 3600, 3600, 3800])[ROLE]
POWER = np.array([1.0, 1.0, 1.7, 0.8, 1.2])[ROLE]
SKILLS = np.array(
    [(STRIKE, BOLT, BLAST), (BOLT, BLAST, STRIKE), (BOLT, STRIKE, BLAST), (BLAST, STRIKE, BOLT), (BLAST, BOLT, STRIKE)]
)[ROLE]

# From -1, strongest at the start, to 1, strongest with full equipment.
LATENESS = np.array([-1.0, 1 / 3, -1 / 3, 1.0])[(_VARIANT + ROLE) % PER_ROLE]

# Each hero has two angles. Team-mates alike in the first fit together; in the second each beats those a quarter turn
# behind it. A role's four heroes are evenly spread in both, so neither makes a hero better on average.
_STYLE = 2 * np.pi * (_VARIANT + ROLE / len(ROLES)) / PER_ROLE
_SCHOOL = 2 * np.pi * (np.array([0, 2, 1, 3])[_VARIANT] + ROLE * 7 / len(ROLES)) / PER_ROLE
SYNERGY = np.cos(_STYLE[:, None] - _STYLE)
COUNTER = np.sin(_SCHOOL[:, None] - _SCHOOL)

# What one pair at full strength adds to the logarithm of a hero's damage: to everything, and to the countered hero.
SYNERGY_EFFECT = 0.035
COUNTER_EFFECT = 0.2
