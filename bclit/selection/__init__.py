"""Feature preparation and selection, as scikit-learn transformers."""

from bclit.selection.at_horizon import AtHorizon as AtHorizon
from bclit.selection.component_genes import ComponentGenes as ComponentGenes
from bclit.selection.elimination import ImportanceElimination as ImportanceElimination
from bclit.selection.elimination import MinimalDepthElimination as MinimalDepthElimination
from bclit.selection.filters import MDLFilter as MDLFilter
from bclit.selection.filters import chi_squared as chi_squared
from bclit.selection.filters import gain_ratio as gain_ratio
from bclit.selection.filters import information_gain as information_gain
from bclit.selection.mrmd import MRMD as MRMD
from bclit.selection.mrmr import MRMR as MRMR
from bclit.selection.mutual_information import MutualInformation as MutualInformation
from bclit.selection.preparation import DifferentialExpression as DifferentialExpression
from bclit.selection.preparation import DropMissing as DropMissing
from bclit.selection.preparation import KMeansImputer as KMeansImputer
from bclit.selection.preparation import ThreeLevels as ThreeLevels
from bclit.selection.remembered import Remembered as Remembered
from bclit.selection.svm_rfe import SVMRFE as SVMRFE
