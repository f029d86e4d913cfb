<!-- The cart_pole preset, with a geared motor. -->
<mujoco>
  <option integrator="RK4"/>
  <worldbody>
    <body name="carriage">
      <joint name="cart" type="slide" axis="1 0 0" range="-1.8 1.8" damping="0.1"/>
      <inertial pos="0 0 0" mass="0.5" diaginertia="1e-3 1e-3 1e-3"/>
      <body name="rod">
        <joint name="pole" axis="0 -1 0"/>
        <inertial pos="0 0 -0.25" mass="0.5" diaginertia="0.0104166667 0.0104166667 1e-5"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="cart" gear="10" ctrlrange="-1 1"/></actuator>
</mujoco>
