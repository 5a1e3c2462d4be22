from .curves import calibration_curves as calibration_curves
from .curves import cost_curves as cost_curves
from .curves import precision_recall_curves as precision_recall_curves
from .curves import roc_curves as roc_curves
