title: East Africa's short rains, from the SST of July and August
predictor:
  data: ersst-v5
  season: [7, 8]
  box: [-30, 30, 30, 290]  # south, north, west, east
  grid: 4
predictand:
  data: gpcp
  season: OND
  box: [-12, 12, 28, 52]
targets:
  Kenya: [-5, 5, 34, 42]
