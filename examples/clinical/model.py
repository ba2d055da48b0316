from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

measurements = make_column_transformer((StandardScaler(), make_column_selector("^x")))
pipe = make_pipeline(measurements, KNeighborsClassifier())
