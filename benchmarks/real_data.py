"""Set `fit` and `check` beside the published answers on seven public studies.

python benchmarks/real_data.py FOLDER [FLAGS FOR FIT...]

FOLDER holds hillstrom.csv (Hillstrom 2008), social_pressure.csv.gz (Gerber, Green and Larimer 2008), nsw.csv and
nsw_cps.csv.gz (Dehejia and Wahba 1999), nhefs.csv (Hernan and Robins 2020), pension_401k.csv (Chernozhukov and Hansen
2004), actg175.csv (Hammer et al. 1996) and penn_bonus.csv (Bilias 2000). STUDIES, in this script, names their columns.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from causalcli.report.averages import effect_of

HILLSTROM = "hillstrom.csv -t segment --control 'No E-Mail' -x recency:channel"
VOTING = "social_pressure.csv.gz -t treatment -y voted -x sex:p2004,hh_size"
PENSIONS = "pension_401k.csv -y net_tfa -x age,inc,fsize,educ,db,marr,twoearn,pira,hown"
MAILINGS = {"Civic Duty": 0.018, "Hawthorne": 0.026, "Self": 0.049, "Neighbors": 0.081}
STUDIES = {
    # Hillstrom 2008: differences in means.
    f"{HILLSTROM} -y visit": {"Mens E-Mail": (0.0766, 0.0766, 0.0034), "Womens E-Mail": (0.0452, 0.0452, 0.0032)},
    f"{HILLSTROM} -y spend": {"Mens E-Mail": (0.770, 0.770, 0.145), "Womens E-Mail": (0.424, 0.424, 0.130)},
    # Gerber, Green and Larimer 2008. The second run shows what ignoring households does to the errors.
    f"{VOTING} --cluster hh_id": {level: (effect, effect, 0.003) for level, effect in MAILINGS.items()},
    VOTING: {level: (effect, effect, 0.003) for level, effect in MAILINGS.items()},
    # LaLonde 1986; Dehejia and Wahba 1999.
    "nsw.csv -t treat -y re78 -x age:re75": {"1": (1794, 1794, 671)},
    # Its treated, with survey controls. Only the effect on the treated has support.
    "nsw_cps.csv.gz -t treat -y re78 -x age:re75": {"1": (1794, 1794, 671)},
    # Hernan and Robins 2020: weighting, with an interval from 2.4 to 4.5.
    "nhefs.csv -t qsmk -y wt82_71 -x sex,race,age,education,smokeintensity,smokeyrs,exercise,active,wt71": {
        "1": (3.44, 3.44, 0.536)
    },
    # Chernozhukov and Hansen 2004: the range in DoubleML's documentation.
    f"{PENSIONS} -t e401": {"1": (8048, 8850, 1200)},
    f"{PENSIONS} -t p401 --instrument e401": {"1": (11_792, 12_802, 1600)},
    # Hammer et al. 1996: differences in the area under Kaplan-Meier curves.
    "actg175.csv -t arms -y days --event cens --horizon 900 -x age:symptom,cd40,cd80": {
        "1": (76.5, 76.5, 12.4),
        "2": (74.2, 74.2, 12.6),
        "3": (61.1, 61.1, 12.8),
    },
    # Corson et al. 1992; Bilias 2000.
    "penn_bonus.csv -t tg -y log_weeks -x female:q6,agelt35:husd": {"4": (-0.085, -0.073, 0.036)},
}
"""Each level's published effect, as (lowest, highest, standard error)."""


def causalcli(*args):
    ran = subprocess.run([sys.executable, "-m", "causalcli", *map(str, args), "--json"], capture_output=True, text=True)
    if ran.returncode not in (0, 4):
        sys.exit(ran.stderr)
    return json.loads(ran.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    args, fit_flags = parser.parse_known_args()
    for study, references in STUDIES.items():
        name, *flags = shlex.split(study)
        with tempfile.TemporaryDirectory() as scratch:
            fitted = causalcli("fit", args.folder / name, *flags, *fit_flags, "-o", Path(scratch, "model.pkl"))
        print(study)
        for level in fitted["levels"]:
            if level["level"] in references:
                low, high, se = references[level["level"]]
                effect = effect_of(level, fitted["estimand"])
                off = max(low - effect["value"], effect["value"] - high, 0) / se
                print(
                    f"  {level['level']}: {effect['value']:.5g} ({effect['se']:.4g}),"
                    f" {off:.2f} reference errors off, error {effect['se'] / se:.2f} times theirs"
                )
        print(" ", fitted["verdict"])
        remarks = [
            each for each in causalcli("check", args.folder / name, *flags)["checks"] if each["status"] != "pass"
        ]
        for each in remarks:
            print(f"  check {each['name']}: {each['status']}. {each['finding']}")
        print("" if remarks else "  every check passes\n", flush=True)


if __name__ == "__main__":
    main()
