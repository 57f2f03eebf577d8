"""scikit-learn's metadata routing, which passes sample weights and groups through a pipeline."""

import inspect
from typing import Any

from typing_extensions import Self
lazy from sklearn.utils.metadata_routing import UNCHANGED, MetadataRequest, get_routing_for_object

type Request = bool | str | None


class MetadataRoutingMixin:
    """Declares which arguments of `fit`, `predict` and `score` a meta-estimator passes on."""

    _metadata_request: Any  # scikit-learn's `clone` copies the attribute with this name.

    def get_metadata_routing(self) -> Any:
        """Return the estimator's metadata requests. This requires scikit-learn.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            The requests of `fit`, `predict` and `score`.
        """
        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)
        routing = MetadataRequest(owner=type(self).__name__)
        for method_name in ("fit", "predict", "score"):
            parameters = inspect.signature(getattr(self, method_name)).parameters
            for name in parameters.keys() - {"x", "y"}:
                getattr(routing, method_name).add_request(param=name, alias=None)
        return routing

    def set_fit_request(self, **requests: Request) -> Self:
        """Request the metadata that a pipeline or search passes to `fit`.

        Parameters
        ----------
        **requests : bool, str or None
            For `sample_weight`, `groups` or `executor`: True to receive it, False not to, a string
            to receive the metadata with that name, or None to raise an error if it is passed.
            scikit-learn's ``UNCHANGED`` keeps the current request.

        Returns
        -------
        Self
            This estimator.
        """
        return self._set_requests("fit", requests)

    def set_predict_request(self, **requests: Request) -> Self:
        """Request the metadata that a pipeline or search passes to `predict`.

        Parameters
        ----------
        **requests : bool, str or None
            The request for a `Regressor`'s `return_std`, as in `set_fit_request`.

        Returns
        -------
        Self
            This estimator.
        """
        return self._set_requests("predict", requests)

    def set_score_request(self, **requests: Request) -> Self:
        """Request the metadata that a pipeline or search passes to `score`.

        Parameters
        ----------
        **requests : bool, str or None
            The request for `sample_weight`, as in `set_fit_request`.

        Returns
        -------
        Self
            This estimator.
        """
        return self._set_requests("score", requests)

    def _set_requests(self, method_name: str, requests: dict[str, Request]) -> Self:
        routing = self.get_metadata_routing()
        method_routing = getattr(routing, method_name)
        valid_names = method_routing.requests.keys()
        if unknown_names := requests.keys() - valid_names:
            raise TypeError(
                f"{method_name} accepts the metadata {sorted(valid_names)}; "
                f"got {sorted(unknown_names)}."
            )
        for name, alias in requests.items():
            if alias != UNCHANGED:
                method_routing.add_request(param=name, alias=alias)
        self._metadata_request = routing
        return self
