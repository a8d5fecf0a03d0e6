"""What the paper prints."""

ORDER = ["DH", "DR", "LH", "DS", "LR", "LS"]
ACCURACY = [1.0, 1.0, 1.0, 0.979, 0.809]
GENE_COUNTS = [10, 14, 9, 6]
PUBLISHED_GENES = [
    *("FGF16", "ASAP1", "FBXO41", "FOSB", "VAMP4", "ARFGAP2"),
    *("BLP", "CT47A1", "PRPS1", "ICOSLG", "ARPC3", "ZFP91"),
]
# The node at which the paper finds a gene higher (1) or lower (-1) in the node's own class.
DIRECTIONS = {"FGF16": (0, 1), "UPF3B": (0, -1), "ASAP1": (1, -1), "VAMP4": (2, -1), "BLP": (2, 1)}
ARMS = {"S": "mastectomy alone", "R": "radiotherapy", "H": "hormone therapy"}
# Its ways to enlarge the smaller class, by the values of the parameter `balancing`.
WAYS = {"smote": "SMOTE", "oversample": "random over-sampling"}
