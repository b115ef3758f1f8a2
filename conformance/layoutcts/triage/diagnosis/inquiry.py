from layoutcts.triage.diagnosis import Diagnosis


def explained(session, evidence):
    return Diagnosis((), "", [])
