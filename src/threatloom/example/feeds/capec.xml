<?xml version="1.0" encoding="UTF-8"?>
<Attack_Pattern_Catalog xmlns="http://capec.mitre.org/capec-3" Name="CAPEC" Version="example" Date="2023-01-01">
  <Attack_Patterns>
    <Attack_Pattern ID="66" Name="SQL Injection" Abstraction="Standard" Status="Draft">
      <Description>The attacker types SQL where the application expects a value.</Description>
      <Likelihood_Of_Attack>High</Likelihood_Of_Attack>
      <Typical_Severity>High</Typical_Severity>
      <Related_Attack_Patterns><Related_Attack_Pattern Nature="ChildOf" CAPEC_ID="248"/></Related_Attack_Patterns>
      <Related_Weaknesses><Related_Weakness CWE_ID="89"/></Related_Weaknesses>
    </Attack_Pattern>
    <Attack_Pattern ID="126" Name="Path Traversal" Abstraction="Standard" Status="Draft">
      <Description>The attacker asks for a path that climbs out of the intended folder.</Description>
      <Likelihood_Of_Attack>High</Likelihood_Of_Attack>
      <Typical_Severity>Very High</Typical_Severity>
      <Related_Weaknesses><Related_Weakness CWE_ID="22"/></Related_Weaknesses>
    </Attack_Pattern>
    <Attack_Pattern ID="227" Name="Sustained Client Engagement" Abstraction="Meta" Status="Draft">
      <Description>The attacker keeps a resource busy with ordinary-looking requests, so that nobody else gets it.</Description>
      <Related_Weaknesses><Related_Weakness CWE_ID="400"/></Related_Weaknesses>
      <Taxonomy_Mappings><Taxonomy_Mapping Taxonomy_Name="ATTACK"><Entry_ID>1499</Entry_ID></Taxonomy_Mapping></Taxonomy_Mappings>
    </Attack_Pattern>
    <Attack_Pattern ID="242" Name="Code Injection" Abstraction="Meta" Status="Stable">
      <Description>The attacker supplies input that the target runs as its own code.</Description>
      <Likelihood_Of_Attack>High</Likelihood_Of_Attack>
      <Typical_Severity>High</Typical_Severity>
      <Related_Weaknesses><Related_Weakness CWE_ID="94"/></Related_Weaknesses>
    </Attack_Pattern>
    <Attack_Pattern ID="248" Name="Command Injection" Abstraction="Meta" Status="Stable">
      <Description>The attacker slips extra commands into one that the target builds.</Description>
      <Likelihood_Of_Attack>Medium</Likelihood_Of_Attack>
      <Typical_Severity>High</Typical_Severity>
      <Related_Weaknesses><Related_Weakness CWE_ID="77"/></Related_Weaknesses>
    </Attack_Pattern>
    <Attack_Pattern ID="267" Name="Leverage Alternate Encoding" Abstraction="Standard" Status="Draft">
      <Description>The attacker spells forbidden input in a way that the filter does not know and the target does.</Description>
      <Likelihood_Of_Attack>High</Likelihood_Of_Attack>
      <Typical_Severity>High</Typical_Severity>
      <Related_Weaknesses><Related_Weakness CWE_ID="20"/><Related_Weakness CWE_ID="74"/></Related_Weaknesses>
      <Taxonomy_Mappings><Taxonomy_Mapping Taxonomy_Name="ATTACK"><Entry_ID>1027</Entry_ID></Taxonomy_Mapping></Taxonomy_Mappings>
    </Attack_Pattern>
    <Attack_Pattern ID="540" Name="Overread Buffers" Abstraction="Standard" Status="Draft">
      <Description>The attacker makes the target read on past a buffer's end, and collects what lies there.</Description>
      <Likelihood_Of_Attack>Low</Likelihood_Of_Attack>
      <Typical_Severity>High</Typical_Severity>
      <Related_Weaknesses><Related_Weakness CWE_ID="125"/></Related_Weaknesses>
    </Attack_Pattern>
    <Attack_Pattern ID="586" Name="Object Injection" Abstraction="Meta" Status="Draft">
      <Description>The attacker sends a serialised object that does harm as it is rebuilt.</Description>
      <Likelihood_Of_Attack>Medium</Likelihood_Of_Attack>
      <Typical_Severity>High</Typical_Severity>
      <Related_Weaknesses><Related_Weakness CWE_ID="502"/></Related_Weaknesses>
    </Attack_Pattern>
  </Attack_Patterns>
</Attack_Pattern_Catalog>
