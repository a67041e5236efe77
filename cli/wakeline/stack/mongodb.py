from wakeline_tools.stack.mongodb import form_replica_set, start_mongod, start_mongos

__all__ = ["form_replica_set", "start_mongod", "start_mongos"]
