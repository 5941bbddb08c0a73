"""Passes IP packets between TUN devices after a delay. Unlike `netem`, that needs no module of the kernel."""

import fcntl
import os
import queue
import socket
import struct
import threading
import time
from contextlib import suppress

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000
# Where an IPv4 packet has the address that it goes to.
DESTINATION = slice(16, 20)


class SlowRouter:
    def __init__(self, delay_seconds: float) -> None:
        self.delay_seconds = delay_seconds
        self.devices: dict[bytes, int] = {}
        self.packets: queue.SimpleQueue[tuple[float, bytes] | None] = queue.SimpleQueue()
        self.sender = threading.Thread(target=self._send)
        self.sender.start()

    def add_device(self, address: str) -> str:
        """Makes a device that gets the packets for this address, and returns its name."""
        device = os.open("/dev/net/tun", os.O_RDWR)
        answer = fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"semspace%d", IFF_TUN | IFF_NO_PI))
        self.devices[socket.inet_aton(address)] = device
        threading.Thread(target=self._receive, args=[device], daemon=True).start()
        return answer[:16].rstrip(b"\0").decode()

    def _receive(self, device: int) -> None:
        # A device goes with its namespace.
        with suppress(OSError):
            while packet := os.read(device, 1 << 16):
                self.packets.put((time.monotonic() + self.delay_seconds, packet))

    def _send(self) -> None:
        for due, packet in iter(self.packets.get, None):
            time.sleep(max(0, due - time.monotonic()))
            with suppress(KeyError, OSError):
                os.write(self.devices[packet[DESTINATION]], packet)

    def close(self) -> None:
        self.packets.put(None)
        self.sender.join()
        for device in self.devices.values():
            os.close(device)
