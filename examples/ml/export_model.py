"""Writes a fitted scikit-learn model as the JSON that `redshank ml import` reads.

    from export_model import export
    export(model, "model.json")
"""
import json

import numpy as np
from sklearn import cluster, ensemble, linear_model, tree

FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    tree.BaseDecisionTree,
)
LINEAR = (linear_model.LinearRegression, linear_model.Ridge, linear_model.RidgeCV, linear_model.ElasticNet)


def describe_tree(fitted):
    names = ["children_left", "children_right", "feature", "threshold"]
    return {"value": fitted.value[:, 0].tolist(), **{name: getattr(fitted, name).tolist() for name in names}}


def describe(model):
    if isinstance(model, FORESTS) and model.n_outputs_ == 1:
        names = getattr(model, "feature_names_in_", range(model.n_features_in_))
        classes = {"classes": model.classes_.tolist()} if hasattr(model, "classes_") else {}
        trees = [describe_tree(each.tree_) for each in getattr(model, "estimators_", [model])]
        return {"model": "forest", "features": [str(name) for name in names], **classes, "trees": trees}
    is_logistic = isinstance(model, linear_model.LogisticRegression)
    if (is_logistic or isinstance(model, LINEAR)) and model.coef_.size == model.n_features_in_:
        # For two classes, a multinomial model takes the softmax of a margin and its negative.
        scale = 2 if getattr(model, "multi_class", None) == "multinomial" else 1
        return {
            "model": "logistic" if is_logistic else "linear",
            "intercept": scale * np.asarray(model.intercept_).item(),
            "coefficients": (scale * model.coef_.ravel()).tolist(),
        }
    if isinstance(model, (cluster.KMeans, cluster.MiniBatchKMeans)):
        return {"model": "kmeans", "centers": model.cluster_centers_.tolist()}
    raise TypeError(f"{type(model).__name__} is not supported, or has several outputs, or is logistic with over 2 classes")


def export(model, path):
    described = describe(model)
    with open(path, "w", encoding="utf-8") as file:
        json.dump(described, file, allow_nan=False, separators=(",", ":"))
