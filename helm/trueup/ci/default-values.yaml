# Nothing set: one replica, on SQLite.
