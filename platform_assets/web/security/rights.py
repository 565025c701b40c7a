"""The parameter types by which a route asks for a right. Each gives the name to record with the change.

Every route that changes something takes one of them, and a test checks that. `guard` asks for the right to read.
"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.dependencies.models import Dependant

from platform_assets.web.security.keys import Right
from platform_assets.web.site import site_of


@dataclass(frozen=True)
class Needs:
    right: Right

    def __call__(self, request: Request) -> str:
        return site_of(request).access.require(request.state.caller, self.right)


def rights_of(dependant: Dependant) -> set[Right]:
    """The rights that a route's parameters ask for, however deep."""
    own = {dependant.call.right} if isinstance(dependant.call, Needs) else set()
    return own.union(*map(rights_of, dependant.dependencies))


Validator = Annotated[str, Depends(Needs("validate"))]
Corrector = Annotated[str, Depends(Needs("correct"))]
Approver = Annotated[str, Depends(Needs("approve"))]
