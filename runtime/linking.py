"""Numba optimises each function and makes machine code of it, and then does both again inside every caller.

Only a kernel ever runs by itself, so the functions that it calls get no machine code of their own, and the large ones
are optimised just once, together with it.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_FEW_BLOCKS = 40


class _Part(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Numba's own sets its passes up anew for each declaration too."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """A small one costs little, and its loops vectorise better by themselves."""
        if sum(1 for function in self._final_module.functions for _ in function.blocks) < _FEW_BLOCKS:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """There is no machine code to tell about its environment."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"  # so the arguments that it does not use can be dropped
        super()._optimize_final_module()


class Linker(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        library = _Part if state.flags.no_cpython_wrapper else _Whole
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()
