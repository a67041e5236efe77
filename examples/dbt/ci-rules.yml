# For `wakeline check`: the schema of the target `ci` stands for production's, in tables and jobs.
names:
  - match: '^bikes\.ci\.'
    replace: bikes.marts.
