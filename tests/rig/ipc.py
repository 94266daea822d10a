"""A Hadoop IPC client that needs no Java. Messages are plain dicts, named as in `_SCHEMA`."""

import base64
import hashlib
import re
import secrets
import socket
import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rig.ports import split_address
from rig.wait import DEADLINE, wait_until

Message = dict[str, Any]

MASTER_PROTOCOL = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB"
AMRM_TOKEN_KIND = b"YARN_AM_RM_TOKEN"
SASL_PREAMBLE = b"hrpc\x09\x00\xdf"
SIMPLE_PREAMBLE = b"hrpc\x09\x00\x00"

_SASL_CALL, _CONTEXT_CALL = -33, -3
_NEGOTIATE, _INITIATE = 1, 2

# Each field is number:name:type, with * after a type that repeats. Other fields are skipped.
_SCHEMA = {
    "request_header": "1:kind:int 2:op:int 3:call_id:zigzag 4:client_id:bytes",
    "method_header": "1:method:str 2:protocol:str 3:version:int",
    "response_header": "1:call_id:int 2:status:int 4:exception:str 5:message:str",
    "context": "2:user:user 3:protocol:str",
    "user": "1:effective:str",
    "sasl": "2:state:int 3:token:bytes 4:auths:auth*",
    "auth": "1:method:str 2:mechanism:str 3:protocol:str 4:server_id:str 5:challenge:bytes",
    "identifier": "1:attempt:attempt_id 2:key_id:int",
    "application_id": "1:number:int 2:cluster_timestamp:int",
    "attempt_id": "1:application:application_id 2:number:int",
    "container_id": "2:attempt:attempt_id 3:number:int",
    "token": "1:identifier:bytes 2:password:bytes",
    "resource": "1:memory_mb:int 2:cores:int 3:amounts:amount*",
    "amount": "1:name:str 2:value:int 3:units:str",
    "priority": "1:value:int",
    "node": "1:host:str 2:port:int",
    "ask": "1:priority:priority 2:name:str 3:size:resource 4:count:int 5:relax_locality:int "
    "6:label:str 7:execution:execution 8:request_id:int",
    "execution": "1:type:int",
    "container": "1:id:container_id 2:node:node 4:size:resource 5:priority:priority 6:token:token",
    "completion": "1:id:container_id 3:diagnostics:str 4:exit_status:int",
    "blacklist": "1:additions:str* 2:removals:str*",
    "update": "1:version:int 2:id:container_id 3:type:int 4:size:resource",
    "updated": "1:type:int 2:container:container",
    "update_error": "1:reason:str",
    "sizing": "1:count:int 2:size:resource",
    "request": "1:id:int 2:priority:priority 4:tags:str* 5:sizing:sizing 6:constraint:bytes",
    "constraint": "1:simple:simple 2:composite:composite",
    "simple": "1:scope:str 2:targets:target* 4:max:int",
    "target": "1:type:int 3:values:str*",
    "tagged_constraint": "1:tags:str* 2:constraint:constraint",
    "composite": "1:composition:int 2:children:bytes*",
    "rejection": "1000:why:str",
    "nm_token": "1:node:node 2:token:token",
    "register_request": "1:host:str 2:port:int 4:constraints:tagged_constraint*",
    "register_response": "1:maximum:resource 4:kept:container* 5:queue:str 6:nm_tokens:nm_token*",
    "allocate_request": "1:asks:ask* 2:releases:container_id* 3:blacklist:blacklist "
    "4:response_id:int 7:updates:update* 10:requests:request*",
    "allocate_response": "2:response_id:int 3:granted:container* 4:completed:completion* "
    "5:headroom:resource 7:node_count:int 9:nm_tokens:nm_token* 12:token:token "
    "13:priority:priority 15:update_errors:update_error* 16:updated:updated* "
    "18:rejected:rejection*",
    "finish_request": "3:status:int",
    "finish_response": "1:unregistered:int",
}


@cache
def _fields(kind: str) -> list[tuple[int, str, str]]:
    fields = (field.split(":") for field in _SCHEMA[kind].split())
    return [(int(number), name, field_type) for number, name, field_type in fields]


def _varint(value: int) -> bytes:
    value %= 1 << 64
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _delimited(data: bytes) -> bytes:
    return _varint(len(data)) + data


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, size: int) -> bytes:
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def varint(self) -> int:
        byte = self.take(1)[0]
        return byte if byte < 0x80 else byte & 0x7F | self.varint() << 7

    def delimited(self) -> bytes:
        return self.take(self.varint())


def _encode_field(number: int, field_type: str, value: Any) -> bytes:
    if field_type in ("int", "zigzag"):
        return _varint(number << 3) + _varint(
            value if field_type == "int" else value << 1 ^ value >> 31
        )
    if field_type != "bytes":
        value = value.encode() if field_type == "str" else encode(field_type, value)
    return _varint(number << 3 | 2) + _delimited(value)


def encode(kind: str, message: Mapping[str, Any]) -> bytes:
    fields = {name: (number, field_type) for number, name, field_type in _fields(kind)}
    encoded = bytearray()
    for name, value in message.items():
        number, field_type = fields[name]
        for item in value if field_type.endswith("*") else [value]:
            encoded += _encode_field(number, field_type.rstrip("*"), item)
    return bytes(encoded)


def _decode_value(field_type: str, raw: Any) -> Any:
    if field_type == "int":
        return raw - (1 << 64) if raw >> 63 else raw
    if field_type == "bytes":
        return raw
    return raw.decode() if field_type == "str" else decode(field_type, raw)


def decode(kind: str, data: bytes) -> Message:
    fields = {number: (name, field_type) for number, name, field_type in _fields(kind)}
    message: Message = {name: [] for name, field_type in fields.values() if field_type[-1] == "*"}
    reader = _Reader(data)
    while reader.rest:
        number, wire_type = divmod(reader.varint(), 8)
        raw: int | bytes
        if wire_type == 0:
            raw = reader.varint()
        else:
            raw = reader.delimited() if wire_type == 2 else reader.take(8 if wire_type == 1 else 4)
        if number in fields:
            name, field_type = fields[number]
            value = _decode_value(field_type.rstrip("*"), raw)
            message[name] = [*message[name], value] if field_type[-1] == "*" else value
    return message


def frame(*parts: bytes) -> bytes:
    body = b"".join(map(_delimited, parts))
    return struct.pack(">I", len(body)) + body


@dataclass(frozen=True)
class Token:
    """An AMRM token. Its files are of version 0, with one token and no field over 127 bytes."""

    identifier: bytes
    password: bytes

    @staticmethod
    def read(tokens_file: Path) -> "Token":
        reader = _Reader(tokens_file.read_bytes())
        assert reader.take(6) == b"HDTS\x00\x01"
        _alias, identifier, password = (reader.delimited() for _ in range(3))
        return Token(identifier, password)

    def as_file(self, service: bytes = b"") -> bytes:
        fields = (b"", self.identifier, self.password, AMRM_TOKEN_KIND, service)
        return b"HDTS\x00\x01" + b"".join(map(_delimited, fields)) + b"\x00"


class RemoteError(Exception):
    """The server's exception. `name` is its class, without the package."""

    def __init__(self, java_class: str, message: str) -> None:
        super().__init__(f"{java_class}: {message}")
        self.java_class = java_class
        self.name = java_class.rpartition(".")[2]


def _digest_response(token: Token, challenge: bytes) -> bytes:
    """RFC 2831, with the realm and the URI that Hadoop uses."""
    nonce = re.findall(rb'nonce="([^"]*)"', challenge)[0]
    cnonce = secrets.token_hex().encode()
    user = base64.b64encode(token.identifier)
    secret = hashlib.md5(b":".join([user, b"default", base64.b64encode(token.password)])).digest()

    def hexdigest(*parts: bytes) -> bytes:
        return hashlib.md5(b":".join(parts)).hexdigest().encode()

    session, target = hexdigest(secret, nonce, cnonce), hexdigest(b"AUTHENTICATE", b"/default")
    proof = hexdigest(session, nonce, b"00000001", cnonce, b"auth", target)
    return (
        b'charset=utf-8,username="%b",realm="default",nonce="%b",nc=00000001,cnonce="%b",'
        b'digest-uri="/default",response=%b,qop=auth' % (user, nonce, cnonce, proof)
    )


class Connection:
    """A socket to a server. Nothing is sent until a test says so."""

    def __init__(self, address: str) -> None:
        self._socket = socket.create_connection(split_address(address), DEADLINE)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = self._socket.makefile("rb")
        self._client_id = secrets.token_bytes(16)
        self._calls = 0

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self) -> bytes:
        """The next result. Raises RemoteError, or ConnectionError if the server has hung up."""
        prefix = self._stream.read(4)
        if len(prefix) < 4:
            raise ConnectionResetError("the server closed the connection")
        reader = _Reader(self._stream.read(struct.unpack(">I", prefix)[0]))
        header = decode("response_header", reader.delimited())
        if header["status"] != 0:
            raise RemoteError(header["exception"], header.get("message", ""))
        return reader.delimited()

    def greet(self, token: Token | None) -> None:
        """Authenticates with the token, or else only names a user."""
        context: Message = {"protocol": MASTER_PROTOCOL}
        if token is None:
            self.send(SIMPLE_PREAMBLE)
            context["user"] = {"effective": "stranger"}
        else:
            self.send(SASL_PREAMBLE)
            answer = self._sasl({"state": _NEGOTIATE})
            # Hadoop's client, too, answers as many offers as it gets.
            while answer["state"] == _NEGOTIATE:
                offer = answer["auths"][0]
                response = _digest_response(token, offer.pop("challenge"))
                answer = self._sasl({"state": _INITIATE, "token": response, "auths": [offer]})
        self.send(frame(self._header(_CONTEXT_CALL), encode("context", context)))

    def call_frame(self, method: str, argument: bytes) -> bytes:
        self._calls += 1
        names = {"method": method, "protocol": MASTER_PROTOCOL, "version": 1}
        return frame(self._header(self._calls), encode("method_header", names), argument)

    def call(self, method: str, argument: bytes) -> bytes:
        self.send(self.call_frame(method, argument))
        return self.receive()

    def wait_closed(self) -> bytes:
        """Gives what the server still sends. Raises TimeoutError if it never hangs up."""
        with suppress(ConnectionError):
            return self._stream.read()
        return b""

    def close(self) -> None:
        self._stream.close()
        self._socket.close()

    def _header(self, call_id: int) -> bytes:
        client_id = b"" if call_id == _SASL_CALL else self._client_id
        fields = {"kind": 2, "op": 0, "call_id": call_id, "client_id": client_id}
        return encode("request_header", fields)

    def _sasl(self, message: Message) -> Message:
        self.send(frame(self._header(_SASL_CALL), encode("sasl", message)))
        return decode("sasl", self.receive())


def ask(count: int, priority: int = 1, memory_mb: int = 1024) -> Message:
    """A row for any host."""
    size = {"memory_mb": memory_mb, "cores": 1}
    return {"priority": {"value": priority}, "name": "*", "size": size, "count": count}


def numbered(field: str, item: Message, id_field: str, count: int, first: int = 0) -> bytes:
    """Many "asks" or "requests" of an allocate call, encoded, which differ only in their ids."""
    kind, base = field.removesuffix("s"), 1 << 21  # ids from here on take equally many bytes
    encoded = encode("allocate_request", {field: [item | {id_field: base}]})
    before, after = encoded.split(encode(kind, {id_field: base}))
    ids = range(base + first, base + first + count)
    return b"".join(before + encode(kind, {id_field: number}) + after for number in ids)


def container_name(container_id: Message) -> str:
    """The id as YARN prints it, at an RM whose epoch is not 0."""
    attempt, application = container_id["attempt"], container_id["attempt"]["application"]
    epoch, sequence = divmod(container_id["number"], 1 << 40)
    return (
        f"container_e{epoch:02}_{application['cluster_timestamp']}_{application['number']:04}"
        f"_{attempt['number']:02}_{sequence:06}"
    )


class Am:
    """An AM that sends exactly the rows it is given. `granted` holds all that it was ever told."""

    def __init__(self, address: str, token: Token | None) -> None:
        self.address = address
        self.token = token
        self.response_id = 0
        self.granted: list[Message] = []
        self.connection = Connection(address)
        self.connection.greet(token)

    def reconnect(self) -> None:
        self.connection.close()
        self.connection = Connection(self.address)
        self.connection.greet(self.token)

    def register(self) -> Message:
        return self._call("registerApplicationMaster", "register", {"host": "am", "port": -1})

    def allocate(self, **request: Any) -> Message:
        """Sends the next response id, unless `request` has one."""
        reply = self._call("allocate", "allocate", {"response_id": self.response_id, **request})
        if reply["response_id"] != self.response_id:
            self.response_id = reply["response_id"]
            self.granted += reply["granted"]
        if "token" in reply:
            self.token = Token(**reply["token"])
        return reply

    def obtain(self, count: int, priority: int = 1) -> list[Message]:
        """Asks once, and heartbeats until that many have come."""
        before = len(self.granted)
        self.allocate(asks=[ask(count, priority)])
        wait_until(lambda: self.allocate() and len(self.granted) >= before + count, "the grants")
        return self.granted[before:]

    def finish(self) -> None:
        def unregistered() -> object:
            reply = self._call("finishApplicationMaster", "finish", {"status": 1})
            return reply.get("unregistered")

        wait_until(unregistered, "the AM to be unregistered")

    def _call(self, method: str, kind: str, request: Message) -> Message:
        result = self.connection.call(method, encode(f"{kind}_request", request))
        return decode(f"{kind}_response", result)
