from .connection import Connection as Connection
from .server import Server as Server
