"""The Jupyter kernel that runs chapters."""

from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager


class ChapterKernelManager(AsyncKernelManager):
    """Run a kernel in the current interpreter, over an encrypted transport.

    With no kernel directories to search, "python3" is ipykernel in `sys.executable`, whatever
    kernels the user has registered. Without encryption, any local user could read the outputs.
    """

    def __init__(self, **options: Any) -> None:
        options["kernel_spec_manager"] = KernelSpecManager(kernel_dirs=[])
        super().__init__(transport_encryption="auto", **options)

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        """Return the kernel's command, with imports from the working directory disabled."""
        return [
            *super().format_kernel_cmd(extra_arguments),
            "--InteractiveShellApp.ignore_cwd=True",
        ]

    async def _async_interrupt_kernel(self) -> None:
        """Do nothing: the interrupt that precedes shutdown can make an idle kernel log an error."""
