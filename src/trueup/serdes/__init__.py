"""Kafka serializers that run a contract's rules. They need a trueup server, and none of its libraries."""

from trueup.serdes.deserializer import Deserializer
from trueup.serdes.errors import RegistryError, RuleFailed, SerdeError
from trueup.serdes.serializer import Serializer

__all__ = ["Deserializer", "RegistryError", "RuleFailed", "SerdeError", "Serializer"]
