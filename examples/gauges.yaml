title: The short rains at twelve made-up gauges
predictor: {data: indices.csv, variable: [nino34, dmi], season: [7, 8]}
predictand: {data: gauges.csv, season: OND, combine: sum, units: mm}
targets:
  The coast: [North Coast, Mid Coast, South Coast]
  The west: [-1, 1.5, 34, 36.5]  # south, north, west, east
amounts: [200, 400]
