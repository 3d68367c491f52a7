"""Skill on the sample beside XRO's: causal, refitted yearly, starts from 2002-01."""

from peers import xro_hindcast

import tradewind as tw

LEADS = [0, 3, 6, 9, 12, 15, 18]


def main():
    data = tw.read("sample")
    ours = tw.hindcast(["blend", "oscillator", "reservoir"], data, start="2002-01", end="2024-12")
    quiet = xro_hindcast(data, members=1)
    both = [ours, quiet, xro_hindcast(data).assign_coords(model=["xro-100"])]
    skill = tw.verify(both, data)
    print(ours.attrs["notes"])
    for score in ("correlation", "rmse", "crps", "coverage_80"):
        table = skill[score].to_pandas()
        print(f"\n{score}\n{table[LEADS].assign(mean=table.mean(axis=1)).round(3)}")
    for rival, scores in (("xro", ["correlation", "rmse"]), ("xro-100", ["crps"])):
        paired = tw.compare(both, data, "blend", rival).sel(score=scores)
        print(f"\nblend less {rival}, mean over leads 0–18\n{paired.to_pandas().round(3)}")


if __name__ == "__main__":
    main()
